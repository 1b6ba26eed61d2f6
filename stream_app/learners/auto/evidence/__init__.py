"""The blocks of evidence, one a file, and the lists that say which model reads which.

`block` says what a block is, `site` what it is given, and `block_set` how a list of blocks is run
as one. To add a block, write its file and name it in a list below.
"""

from stream_app.learners.auto.evidence.activity import OwnActivity
from stream_app.learners.auto.evidence.affinity import Affinity
from stream_app.learners.auto.evidence.case_features import CaseFeatures
from stream_app.learners.auto.evidence.case_partners import CasePartners
from stream_app.learners.auto.evidence.class_prior import ClassPrior
from stream_app.learners.auto.evidence.degree_prior import DegreePrior
from stream_app.learners.auto.evidence.label_features import LabelFeatures
from stream_app.learners.auto.evidence.nearby_history import NearbyHistory
from stream_app.learners.auto.evidence.nearness import Nearness
from stream_app.learners.auto.evidence.neighbours import NeighbourLabels
from stream_app.learners.auto.evidence.observed_features import ObservedFeatures
from stream_app.learners.auto.evidence.own_history import OwnHistory
from stream_app.learners.auto.evidence.own_scores import OwnScores
from stream_app.learners.auto.evidence.partner_activity import PartnerActivity
from stream_app.learners.auto.evidence.partner_labels import PartnerLabels
from stream_app.learners.auto.evidence.quantities import Quantities
from stream_app.learners.auto.evidence.recency import Recency
from stream_app.learners.auto.evidence.seasons import Seasons
from stream_app.learners.auto.evidence.shape import Shape
from stream_app.learners.auto.evidence.spine import SpineLabel
from stream_app.learners.auto.evidence.walks import Walks

FOR_LASTING_LABELS = (
    ClassPrior,
    DegreePrior,
    SpineLabel,
    Walks,
    NeighbourLabels,
    Affinity,
    LabelFeatures,
    PartnerLabels,
)
FOR_CHANGING_LABELS = (
    ClassPrior,
    SpineLabel,
    Walks,
    OwnHistory,
    Seasons,
    NearbyHistory,
    ObservedFeatures,
    PartnerLabels,
)
FOR_CASES = (
    Nearness,
    Shape,
    CaseFeatures,
    OwnScores,
    Recency,
    CasePartners,
)
# These describe the vertex and not a class. Only the trees read them, beside the columns above.
FOR_TREES = (
    Quantities,
    OwnActivity,
    PartnerActivity,
)
# The classifier's trees also read these, which the ranker has among its own.
BESIDE_CLASSES = (
    Shape,
    OwnScores,
    Recency,
)
