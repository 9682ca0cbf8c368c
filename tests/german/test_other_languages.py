"""All texts are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.domain.records import Submission
from ml_core.german.other_languages import identify_other_language, remove_unreadable_abstracts

ABSTRACTS = {
    "French": "Cette thèse porte sur la segmentation des images du cœur. Nous proposons des réseaux de "
    "neurones pour mesurer le volume des ventricules et comparons les résultats avec ceux des médecins.",
    "Italian": "Questa tesi riguarda la segmentazione delle immagini del cuore. Proponiamo reti neurali per "
    "misurare il volume dei ventricoli e confrontiamo i risultati con quelli dei medici in ospedale.",
    "Spanish": "Esta tesis trata de la segmentación de imágenes del corazón. Proponemos redes para "
    "medir el volumen de los ventrículos y comparamos los resultados con los de los médicos.",
    "Dutch": "Dit proefschrift is gewijd aan de segmentatie van beelden van het hart. Het doel is het volume "
    "van de kamers te meten, en we vergelijken of de resultaten met die van artsen overeenkomen.",
    "Russian": "Диссертация посвящена сегментации изображений сердца. Предложены нейронные сети для "
    "измерения объёма желудочков.",
    "Chinese": "本文研究心脏图像的分割问题。我们提出一种神经网络来测量心室的体积。"
    "我们把实验结果与医生的标注进行比较。",
}
ENGLISH_ABSTRACT = (
    "This thesis is about the segmentation of images of the heart. We propose neural networks to measure "
    "the volume of the ventricles, and compare the results with those of physicians."
)


@pytest.mark.parametrize("language", ABSTRACTS)
def test_identify_other_language_returns_name(language):
    assert str(identify_other_language(ABSTRACTS[language])) == language
    assert str(identify_other_language(ABSTRACTS[language].upper())) == language


@pytest.mark.parametrize(
    "text",
    [
        "",
        "La Dolce Vita: Federico Fellini e il cinema italiano",
        ENGLISH_ABSTRACT,
        f"{ABSTRACTS['Spanish']}\n\n{ENGLISH_ABSTRACT}",
        "Quercus robur, Fagus sylvatica, Picea abies, Pinus sylvestris, Abies alba, Larix decidua, Acer "
        "pseudoplatanus, Fraxinus excelsior, Tilia cordata in vivo, in vitro, in situ",
        "Finite elements; a posteriori error estimates; Navier-Stokes equations; Monte Carlo simulation; de "
        "Rham complex; Poincaré inequality; Lagrange multipliers; Sobolev spaces",
        "Stahlbeton, Ermüdung, Eisenbahnbrücken, Rissfortschritt, Bruchmechanik, Schweißnähte, Lebensdauer, "
        "Bauwerksüberwachung, Dehnungsmessung, Tragwerksplanung",
        r"Let $\alpha_i \leq \frac{\partial u}{\partial x}$, $\sum_{i} \lambda_i \phi_i(x) \in \mathbb{R}$, "
        * 5,
        "Sei Δφ = λφ auf Ω, ∂φ/∂η = αβφ. Dann gilt λμ ≤ εδ sowie ψξ ≥ θω, ΔΨ = ΣΛΦ. " * 4,
    ],
)
def test_identify_other_language_returns_none_for_short_english_or_german_text(text):
    assert identify_other_language(text) is None


@given(st.text(st.characters(), max_size=400))
def test_remove_unreadable_abstracts_retains_english_abstract_beside_any_text(text):
    submission, notice = remove_unreadable_abstracts(Submission(abstract=ENGLISH_ABSTRACT, abstract_de=text))
    assert submission.abstract == ENGLISH_ABSTRACT and notice is None


def test_remove_unreadable_abstracts_drops_only_abstract_in_other_language():
    submission = Submission(title=ABSTRACTS["French"], abstract=ABSTRACTS["French"], abstract_de="Das Herz.")
    assert remove_unreadable_abstracts(submission) == (
        Submission(title=ABSTRACTS["French"], abstract_de="Das Herz."),
        None,
    )
