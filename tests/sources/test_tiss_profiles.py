import pytest
from lxml import etree

from ml_core.sources.errors import SourceError
from ml_core.sources.tiss_profiles import parse_profile


@pytest.mark.parametrize(
    "pair_template", ["<de>{}</de><en>{}</en>", '<t lang="de">{}</t><t lang="en">{}</t>']
)
def test_parse_profile_removes_noise_for_any_tag_names(pair_template):
    pairs = [
        (
            "- Stereoselektive Synthese\n- Herstellung von Metaboliten",
            "- Chiral synthesis - Making metabolites",
        ),
        ("Ausserhalb der TUW-Forschungsschwerpunkte", "Beyond TUV-research foci"),
        ("Untersuchungen zur Katalyse", ""),
    ]
    noise = [
        "Ada",
        "E163",
        "4711",
        "2009-09-01+02:00",
        "editor",
        "a@b.at",
        "&lt;p&gt;Chiral synthesis&lt;/p&gt;",
    ]
    body = "".join(f"<x>{pair_template.format(*texts)}</x>" for texts in pairs) + "".join(
        f"<y>{text}</y>" for text in noise
    )
    profile = parse_profile(etree.fromstring(f'<any xmlns="urn:x">{body}</any>'), "Ada Roth")
    assert profile.splitlines() == ["Chiral synthesis", "Making metabolites", "Untersuchungen zur Katalyse"]


def test_parse_profile_rejects_error_document():
    error = '<tuvienna xmlns="https://tiss.tuwien.ac.at/api/schema/error/v10"><error/></tuvienna>'
    with pytest.raises(SourceError):
        parse_profile(etree.fromstring(error), "")
