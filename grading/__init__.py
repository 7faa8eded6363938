"""From numbers to verdicts: references, calibration, limits, defect kinds and accuracy statistics. No I/O."""
