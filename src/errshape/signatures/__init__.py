"""Object-level and image-level behaviour, and how alike two systems are in it."""

from errshape.signatures.adjusted_consistency import Consistency, consistencies, consistency
from errshape.signatures.attributes import AttributeEffects, attribute_effects
from errshape.signatures.behavioural_signature import Signature, signature
from errshape.signatures.cue_conflict import ShapeBias, shape_bias
from errshape.signatures.extrapolation import PoolCurve, extrapolate
from errshape.signatures.image_statistics import image_attributes
from errshape.signatures.shortfall import ZoneTest, zone_test
from errshape.signatures.zones import Zone, pool_curve, reference_zone

__all__ = [
    "AttributeEffects",
    "Consistency",
    "PoolCurve",
    "ShapeBias",
    "Signature",
    "Zone",
    "ZoneTest",
    "attribute_effects",
    "consistencies",
    "consistency",
    "extrapolate",
    "image_attributes",
    "pool_curve",
    "reference_zone",
    "shape_bias",
    "signature",
    "zone_test",
]
