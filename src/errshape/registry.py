"""Every measure, declared once.

The report takes its names, glossary, block browser and methods from `MEASURES`, and the study its
ranges and its families of tests. ``docs/architecture.md`` shows how to add one.
"""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from scipy.special import entr

from errshape.data import Floats
from errshape.likeness.accuracy import accuracy_difference
from errshape.likeness.capa import capa
from errshape.likeness.confusions import (
    bias_likeness,
    bias_yardsticks,
    similarity_likeness,
    similarity_yardsticks,
)
from errshape.likeness.hard_classes import class_likeness, class_yardsticks
from errshape.likeness.hard_items import item_likeness
from errshape.likeness.measure import Likeness, Needs, root_ceiling
from errshape.likeness.trial_agreement import kappa_by_condition, mean_kappa
from errshape.likeness.wrong_answers import same_wrong_answer
from errshape.ratedistortion.information import information, information_left_out
from errshape.signatures.method import RUNGS


@dataclass(frozen=True)
class Citation:
    """A published work: its label within a sentence, and its entry among the references.

    The methods list every work of this module that they name. Write the entry as the others are,
    since BibTeX is made from it. An ``eponym`` names a method by its author, and gets the year.
    """

    label: str
    entry: str
    eponym: str = ""


@dataclass(frozen=True)
class Measure:
    """A number that errshape reports.

    Attributes
    ----------
    name, title, meaning
        What the tables call it, what the report calls it, and its entry in the glossary.
    range, unit
        Its least and greatest true values, and what it counts.
    statistic
        Computes it from counts of shape (..., K, K), with true classes in rows. A measure that has
        one gets columns in ``blocks`` for its value and interval. The others come out of a step.
    left_out
        A quick way to the statistic without one trial of each cell, as `each_left_out` has it.
    likeness
        Computes it for two systems. A measure that has one is in ``pairwise``, ``ranking``,
        ``differences``, the leaderboard and the report, and on request in ``curves``.
    ceiling
        Its greatest value for a block's row totals, where that is less than ``range`` allows.
    family
        If given, each group is compared with the reference on it. The comparisons of one family
        share a false-discovery rate.
    verdict
        If given, that comparison is a topic of ``verdicts``. These are the words for a group that
        differs, as in "Sinks are", "stronger", "weaker".
    summary
        Whether `Results.summary` shows it.
    methods, sources
        Its definition for the methods of a paper, and the works that are cited for it.
    """

    name: str
    title: str
    meaning: str
    range: tuple[float, float] = (0, math.inf)
    _: KW_ONLY
    unit: str = ""
    statistic: Callable[[Floats], Floats] | None = None
    left_out: Callable[[Floats], Floats] | None = None
    likeness: Likeness | None = None
    ceiling: Callable[[Floats], float] = lambda _: math.inf
    family: str = ""
    verdict: tuple[str, ...] = ()
    summary: bool = False
    methods: str = ""
    sources: tuple[Citation, ...] = ()


BENJAMINI = Citation(
    "Benjamini and Hochberg, 1995",
    "Benjamini, Y., and Hochberg, Y. (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society, Series B, "
    "57(1), 289-300.",
    "Benjamini-Hochberg",
)
BLAHUT = Citation(
    "Blahut, 1972",
    "Blahut, R. (1972). Computation of channel capacity and rate-distortion functions. IEEE "
    "Transactions on Information Theory, 18(4), 460-473.",
)
CAGLAR = Citation(
    "Caglar et al., 2026",
    "Caglar, L. R., Mediano, P. A. M., and Lin, B. (2026). Directional confusions reveal divergent "
    "inductive biases through rate-distortion geometry in human and machine vision. "
    "arXiv:2604.21909.",
)
CHAO = Citation(
    "Chao et al., 2013",
    "Chao, A., Wang, Y. T., and Jost, L. (2013). Entropy and the species accumulation curve: a "
    "novel entropy estimator via discovery rates of new species. Methods in Ecology and Evolution, "
    "4(11), 1091-1100.",
)
COHEN = Citation(
    "Cohen, 1960",
    "Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational and "
    "Psychological Measurement, 20(1), 37-46.",
    "Cohen's",
)
FISHER = Citation(
    "Fisher, 1935",
    "Fisher, R. A. (1935). The logic of inductive inference. Journal of the Royal Statistical "
    "Society, 98(1), 39-82.",
    "Fisher's",
)
GEIRHOS = Citation(
    "Geirhos et al., 2021",
    "Geirhos, R., Narayanappa, K., Mitzkus, B., Thieringer, T., Bethge, M., Wichmann, F. A., and "
    "Brendel, W. (2021). Partial success in closing the gap between human and machine vision. "
    "Advances in Neural Information Processing Systems, 34, 23885-23899.",
)
GEIRHOS_CONSISTENCY = Citation(
    "Geirhos et al., 2020",
    "Geirhos, R., Meding, K., and Wichmann, F. A. (2020). Beyond accuracy: quantifying "
    "trial-by-trial behaviour of CNNs and humans by measuring error consistency. Advances in "
    "Neural Information Processing Systems, 33, 13890-13902.",
)
GEIRHOS_SHAPE = Citation(
    "Geirhos et al., 2019",
    "Geirhos, R., Rubisch, P., Michaelis, C., Bethge, M., Wichmann, F. A., and Brendel, W. (2019). "
    "ImageNet-trained CNNs are biased towards texture; increasing shape bias improves accuracy and "
    "robustness. In International Conference on Learning Representations.",
)
GOEL = Citation(
    "Goel et al., 2025",
    "Goel, S., Struber, J., Auzina, I. A., Chandra, K. K., Kumaraguru, P., Kiela, D., Prabhu, A., "
    "Bethge, M., and Geiping, J. (2025). Great models think alike and this undermines AI "
    "oversight. arXiv:2502.04313.",
)
HAUTUS = Citation(
    "Hautus, 1995",
    "Hautus, M. J. (1995). Corrections for extreme proportions and their biasing effects on "
    "estimated values of d'. Behavior Research Methods, Instruments, & Computers, 27(1), 46-51.",
)
LUCE = Citation(
    "Luce, 1963",
    "Luce, R. D. (1963). Detection and recognition. In R. D. Luce, R. R. Bush and E. Galanter "
    "(Eds.), Handbook of Mathematical Psychology, volume 1, 103-189. Wiley.",
)
RAJALINGHAM = Citation(
    "Rajalingham et al., 2018",
    "Rajalingham, R., Issa, E. B., Bashivan, P., Kar, K., Schmidt, K., and DiCarlo, J. J. (2018). "
    "Large-scale, high-resolution comparison of the core visual object recognition behavior of "
    "humans, monkeys, and state-of-the-art deep artificial neural networks. Journal of "
    "Neuroscience, 38(33), 7255-7269.",
)
SCHRIMPF = Citation(
    "Schrimpf et al., 2020",
    "Schrimpf, M., Kubilius, J., Lee, M. J., Ratan Murty, N. A., Ajemian, R., and DiCarlo, J. J. "
    "(2020). Integrative benchmarking to advance neurally mechanistic models of human "
    "intelligence. Neuron, 108(3), 413-423.",
)
SIMS = Citation(
    "Sims, 2018",
    "Sims, C. R. (2018). Efficient coding explains the universal law of generalization in human "
    "perception. Science, 360(6389), 652-656.",
)

SHARE, CORRELATION, ASYMMETRY = (0, 1), (-1, 1), (0, math.sqrt(2))
NEGATIVE, ANY = (-math.inf, 0), (-math.inf, math.inf)


_CAPAS: list[tuple[str, str, str, Needs]] = [
    ("capa", "CAPA", "answers", ""),
    ("capa_probabilities", "CAPA of probabilities", "probabilities", "probabilities"),
]

_DECLARED = [
    Measure(
        "accuracy",
        "Accuracy",
        "The share of trials that were answered rightly. An unanswered trial is wrong.",
        SHARE,
        likeness=Likeness(accuracy_difference, signed=True),
        family="accuracy",
        verdict=("Accuracy is", "higher", "lower"),
        summary=True,
    ),
    Measure(
        "mean_diagonal",
        "Mean of the diagonal",
        "Accuracy within the matrix, with classes weighted equally.",
        SHARE,
    ),
    Measure(
        "information",
        "Information",
        "How much a response tells about the true class, corrected for small samples.",
        unit="bits",
        statistic=information,
        left_out=information_left_out,
        ceiling=lambda trials: entr(trials / trials.sum()).sum() / math.log(2),
        family="information",
        verdict=("Information is", "higher", "lower"),
        summary=True,
        methods="Information is the mutual information of class and response. Its entropies were "
        f"corrected for small samples ({CHAO.label}, with rare answers pooled over classes) and, "
        "where images repeat, taken on one trial of each image at a time.",
        sources=(CHAO,),
    ),
    Measure(
        "relative_information",
        "Relative information",
        "Information as a share of the most that these classes allow.",
        SHARE,
    ),
    Measure(
        "asymmetry",
        "Asymmetry",
        "How one-way the errors are: 0 if each confusion is as common as its reverse.",
        ASYMMETRY,
        family="shape",
        summary=True,
        methods="Asymmetry is the Frobenius norm of the row-normalised confusion matrix minus its "
        "transpose, over that of its off-diagonal part; breadth is the share of class pairs whose "
        f"two directions differ, and strength their mean gap ({CAGLAR.label}).",
        sources=(CAGLAR,),
    ),
    Measure(
        "asymmetry_null",
        "Asymmetry from noise alone",
        "The mean asymmetry that a symmetric system would show on the same trials.",
        ASYMMETRY,
    ),
    Measure(
        "asymmetry_p",
        "p against noise alone",
        "How often a symmetric system would show at least this asymmetry.",
        SHARE,
    ),
    Measure(
        "asymmetry_corrected",
        "Corrected asymmetry",
        "Asymmetry with the sampling noise taken out.",
        ASYMMETRY,
        family="shape",
        verdict=("Corrected asymmetry is", "higher", "lower"),
        summary=True,
        methods="Corrected asymmetry has its sampling variance subtracted.",
    ),
    Measure("pairs", "Asymmetric pairs", "Class pairs whose two directions differ.", summary=True),
    Measure("breadth", "Breadth", "The share of pairs that are asymmetric.", SHARE, family="shape"),
    Measure(
        "strength",
        "Strength",
        "The mean gap between the two directions of the asymmetric pairs.",
        SHARE,
        family="shape",
        summary=True,
    ),
    Measure(
        "sink_strength",
        "Sink strength",
        "How far single classes receive more errors than they give, as favoured and easy ones do.",
        family="shape",
        verdict=("Sink strength is", "higher", "lower"),
        summary=True,
        methods="Sink strength is the root mean square of each class's errors received less its "
        "errors given, with the sampling variance subtracted.",
    ),
    Measure(
        "bias_share",
        "Bias share",
        "How much of the asymmetry goes with single classes, whether favoured or easy.",
        SHARE,
        methods="Bias share is the part of the squared asymmetry that one tilt for each response "
        "accounts for, with the sampling variance subtracted from both.",
    ),
    Measure(
        "beyond_bias_p",
        "p against two models of bias",
        "Small where neither Luce's choice model nor an additive tilt explains the one-way errors.",
        SHARE,
        methods="Each block's asymmetry was tested against the similarity-choice model "
        f"({LUCE.label}) and against an additive tilt, and the larger p value was taken.",
        sources=(LUCE,),
    ),
    Measure(
        "dprime",
        "Sensitivity (d')",
        "How well two answers are told apart, whichever is favoured: 0 is chance.",
        ANY,
        sources=(HAUTUS,),
    ),
    Measure("criterion", "Criterion", "Below 0, the signal is the favoured answer.", ANY),
    Measure(
        "signed_error",
        "Mean signed error",
        "The answer less the truth, on an ordered scale: below 0, answers are too low.",
        ANY,
        unit="steps",
        summary=True,
        methods="The mean signed error is the response less the true class, in steps of the scale, "
        "over all answered trials. The mean absolute error is the mean of its size.",
    ),
    Measure(
        "absolute_error",
        "Mean absolute error",
        "How far an answer lies from the truth, on an ordered scale.",
        unit="steps",
        summary=True,
    ),
    Measure("log_posterior", "Log posterior", "How well the costs of errors fit the counts.", ANY),
    Measure(
        "auc",
        "Frontier area",
        "The area under the frontier: the least information needed, against the mean cost.",
        family="shape",
        summary=True,
        sources=(SIMS, BLAHUT),
    ),
    Measure("slope", "Slope", "The median slope of the frontier's segments.", NEGATIVE),
    Measure("slope_weighted", "Weighted slope", "The segments' mean slope, by width.", NEGATIVE),
    Measure("curvature", "Curvature", "The variance of the segments' slopes."),
    Measure("curvature_weighted", "Weighted curvature", "The slopes' variance, weighted by width."),
    Measure(
        "operating_rate",
        "Rate at the operating point",
        "The mutual information of class and response, as observed.",
        unit="bits",
    ),
    Measure(
        "operating_slope",
        "Slope at the operating point",
        "The frontier's slope where its rate is the observed one.",
        NEGATIVE,
    ),
    *(
        Measure(
            name,
            name.replace("_", " ").capitalize(),
            f"The noise-adjusted correlation with the reference on {question}.",
            CORRELATION,
            sources=(RAJALINGHAM,),
        )
        for name, question in RUNGS.items()
    ),
    Measure(
        "class_likeness",
        "Likeness of hard classes",
        "How far the same classes are hard for two systems, whatever their accuracies.",
        CORRELATION,
        likeness=Likeness(class_likeness, "classes", class_yardsticks),
        methods="Likeness of hard classes is the tetrachoric correlation of two observers' errors "
        "on different items of one class and condition, over the geometric mean of each one's own.",
    ),
    Measure(
        "bias_likeness",
        "Likeness of bias",
        "How far the same answers collect the errors of two systems, condition by condition.",
        CORRELATION,
        likeness=Likeness(bias_likeness, "classes", bias_yardsticks),
        methods="For likeness of bias, each condition's errors were fitted as a product of a term "
        "for the class and one for the answer. The logarithms of the answers' terms were "
        "correlated across halves of the items, which removes sampling noise.",
    ),
    Measure(
        "similarity_likeness",
        "Likeness of similarity",
        "How far two systems confuse the same pairs, whatever their biases and accuracies.",
        CORRELATION,
        likeness=Likeness(similarity_likeness, "classes", similarity_yardsticks),
        methods="Likeness of similarity is the correlation between two systems' log similarities, "
        "fitted to the errors of all conditions with a bias in each, across halves of the items.",
    ),
    Measure(
        "item_likeness",
        "Likeness of hard items",
        "How far the same items of a class are hard for two systems, whatever their accuracies.",
        CORRELATION,
        likeness=Likeness(item_likeness, yardsticks=root_ceiling),
        methods="Likeness of hard items is the tetrachoric correlation of two observers' errors on "
        "the items that both answered, with the part that is due to their classes partialled out.",
    ),
    Measure(
        "same_wrong_answer",
        "Same wrong answer",
        "Where two systems both err, how far they give the same answer: 0 is as often as on "
        "different items of one class.",
        CORRELATION,
        likeness=Likeness(same_wrong_answer, yardsticks=root_ceiling),
        methods="Agreement on the wrong answer is a kappa over the items on which both observers "
        "erred, with chance taken from their errors on other items of that class and condition.",
    ),
    Measure(
        "error_consistency",
        "Error consistency",
        "Cohen's kappa on which items are answered rightly: 0 is agreement by chance. It falls as "
        "the two accuracies part.",
        CORRELATION,
        likeness=Likeness(mean_kappa, by_condition=kappa_by_condition),
        methods="Error consistency is Cohen's kappa on right and wrong answers to shared items "
        f"({GEIRHOS_CONSISTENCY.label}), averaged over pairs of observers, then conditions, then "
        "experiments.",
        sources=(GEIRHOS_CONSISTENCY,),
    ),
    *(
        Measure(
            name,
            title,
            f"How far two systems give the same {what}, beyond what their accuracies imply.",
            CORRELATION,
            likeness=Likeness(capa, needs),
            methods=f"{title} is the chance-adjusted probabilistic agreement ({GOEL.label}) of "
            f"two systems' {what} on the items that both answered.",
            sources=(GOEL,),
        )
        for name, title, what, needs in _CAPAS
    ),
    Measure(
        "observed_consistency",
        "Observed consistency",
        "The share of trials on which two observers were both right or both wrong.",
        SHARE,
    ),
    Measure(
        "accuracy_difference",
        "Squared accuracy difference",
        "The square of the gap between two observers' accuracies.",
        SHARE,
    ),
    Measure(
        "shape_bias",
        "Shape bias",
        "How often an image's shape, and not its texture, decides the answer.",
        SHARE,
        methods="Shape bias is the share of shape responses among shape and texture responses to "
        f"cue-conflict images ({GEIRHOS_SHAPE.label}).",
        sources=(GEIRHOS_SHAPE,),
    ),
]

MEASURES = {measure.name: measure for measure in _DECLARED}
STATISTICS = {measure.name: measure.statistic for measure in _DECLARED if measure.statistic}
LIKENESSES = {measure.name: measure.likeness for measure in _DECLARED if measure.likeness}
