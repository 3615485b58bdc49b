from ...grow.settings import Settings

class Criterion:
    def __init__(self, settings: Settings) -> None: ...
