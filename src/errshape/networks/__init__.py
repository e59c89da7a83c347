"""From images and models to trials: classification, perturbations, decoders and a penalty.

Names load on first use, so only those that run a torch model need the ``networks`` extra.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
