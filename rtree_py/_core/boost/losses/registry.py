"""The losses by name. To add one, subclass `Loss` in a new module, and list it here."""

from importlib import import_module

from .loss import Loss

_CLASSES = (
    "gaussian.Gaussian",
    "quantile.Laplace",
    "quantile.Quantile",
    "huber.Huber",
    "poisson.Poisson",
    "tweedie.Gamma",
    "tweedie.Tweedie",
    "cox.Coxph",
    "bernoulli.Bernoulli",
    "multinomial.Multinomial",
)

# By the value of `distribution`. A response's default is the first that suits it.
LOSSES: dict[str, type[Loss]] = {
    name.lower(): getattr(import_module(f"{__package__}.{module}"), name)
    for module, name in (path.split(".") for path in _CLASSES)
}
