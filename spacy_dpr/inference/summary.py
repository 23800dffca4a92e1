"""What a run read, passed over and inserted."""

from collections import Counter
from dataclasses import dataclass, field

from ..pipeline.extensions import AnnotatedTurn
from ..text.speech import why_not_speech


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@dataclass
class Summary:
    read: int = 0
    inserted: int = 0
    passed_over: Counter[str] = field(default_factory=Counter)

    def count(self, turn: AnnotatedTurn | None, reason: str | None) -> None:
        """Count a line or a message, given why its reader passed it over, if so."""
        if reason := reason or (why_not_speech(turn.text) if turn else None):
            self.passed_over[reason] += 1
        elif turn:
            self.read += 1
            self.inserted += len(turn.insertions)

    def add(self, other: "Summary") -> None:
        self.read += other.read
        self.inserted += other.inserted
        self.passed_over.update(other.passed_over)

    def line(self, advice: str) -> str:
        """Return the counts. If no Chinese was read, they are a warning with this advice."""
        reasons = ", ".join(f"{why}: {times:,}" for why, times in self.passed_over.most_common())
        reasons = reasons and f" ({reasons})"
        counts = (
            f"{_counted(self.read, 'utterance')} read, "
            f"{_counted(self.passed_over.total(), 'line')} passed over{reasons}, "
            f"{_counted(self.inserted, 'pronoun')} inserted"
        )
        return counts if self.read else f"warning: no Chinese speech was read; {advice}. {counts}"
