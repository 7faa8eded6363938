"""The line's error rates, from a review that saw most rejects and few passes."""

from collections.abc import Sequence
from dataclasses import dataclass

from grading.accuracy import Estimate, Rate, share_among
from grading.verdict import Verdict
from inspection.reports.labelled import Labelled
from inspection.reports.production_figures import Counts


@dataclass(frozen=True)
class LineRates:
    """Samples of the recorded verdicts. A pass that someone chose to look at is in none of them."""

    made: Counts
    """All the selected slates of production, labelled or not."""
    escapes: Rate
    """Defective slates among the reviewed passes that were drawn at random."""
    confirmed: Rate
    """Defective slates among the reviewed fails."""
    challenge: Rate
    """Passes among the inspected slates of challenge runs."""

    @classmethod
    def of(cls, slates: Sequence[Labelled], made: Counts) -> "LineRates":
        passes, fails, challenges = [], [], []
        for slate in slates:
            if slate.recorded is None or (verdict := slate.recorded.inspection.verdict) == Verdict.UNINSPECTED:
                continue
            if slate.recorded.challenge:
                challenges += [verdict == Verdict.PASS] if slate.defective else []
            elif verdict == Verdict.FAIL:
                fails.append(slate.defective)
            elif slate.recorded.drawn_at_random:
                passes.append(slate.defective)
        return cls(made, *(Rate(sum(sample), len(sample)) for sample in (passes, fails, challenges)))

    @property
    def miss_rate(self) -> Estimate | None:
        """The share of the line's defective slates that passed."""
        return share_among(self.escapes, self.made.passed, self.confirmed, self.made.failed)

    @property
    def false_reject_rate(self) -> Estimate | None:
        """The share of the line's good slates that failed."""
        return share_among(self.confirmed.rest, self.made.failed, self.escapes.rest, self.made.passed)
