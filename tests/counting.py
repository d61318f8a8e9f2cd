from replygraph.models.base import Model


class Counting(Model):
    """Another model, which counts its targets and can be interrupted."""

    def __init__(self, model, stop_after=None):
        self.model, self.stop_after, self.targets, self.calls = model, stop_after, 0, 0

    def score(self, block):
        return self.score_all([block])[0]

    def score_all(self, blocks):
        if self.calls == self.stop_after:
            raise KeyboardInterrupt
        self.calls += 1
        self.targets += sum(len(block.targets) for block in blocks)
        return self.model.score_all(blocks)
