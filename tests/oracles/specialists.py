"""Switching cluster specialists as the paper has them: every weight kept, and every weight moved at
each mistake.
"""


class Specialists:
    """A weight for each class and each stretch of the spine that halving it gives."""

    def __init__(self, spine, classes):
        self.classes = classes
        self.mistakes = 0
        self.weights = {
            (stretch, label): 1.0 for stretch in halvings(tuple(spine)) for label in classes
        }

    def votes(self, vertex):
        awake = [
            (label, weight)
            for (stretch, label), weight in self.weights.items()
            if vertex in stretch
        ]
        return {
            label: sum(weight for other, weight in awake if other == label)
            for label in self.classes
        }

    def mistaken(self, vertex, label):
        votes = self.votes(vertex)
        for stretch, other in self.weights:
            if vertex in stretch:
                self.weights[stretch, other] *= (
                    (other == label) * sum(votes.values()) / votes[label]
                )
        self.mistakes += 1
        share = 1 / (self.mistakes + 1)
        self.weights = {key: (1 - share) * weight + share for key, weight in self.weights.items()}


def halvings(stretch):
    middle = len(stretch) // 2
    return (
        [stretch, *halvings(stretch[:middle]), *halvings(stretch[middle:])] if middle else [stretch]
    )
