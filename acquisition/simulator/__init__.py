"""Simulated slates on a simulated conveyor, with the truth about each. Inspection code never imports this."""
