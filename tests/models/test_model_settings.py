import json
import subprocess
import sys
from dataclasses import asdict

import pytest

from palm.models.prompts import make_prompt
from palm.models.settings import FitSettings, ModelError


def test_the_prompt_is_the_papers_with_whitespace_collapsed():
    prompt = make_prompt("AAL", "  Airlines\r\n fall {today}\t")
    assert str(prompt) == "News about AAL: Airlines fall {today}\nFollowing this news, the stock price of AAL will"
    assert {prompt} == {make_prompt("AAL", "Airlines fall {today}")}


def test_text_is_cut_to_1500_characters_after_collapsing():
    assert make_prompt("A", "ab    " * 600).text == "ab " * 500


def test_equal_settings_have_equal_json():
    assert json.dumps(asdict(FitSettings(rank=4, rate=1))) == json.dumps(asdict(FitSettings(rank=4, alpha=8, rate=1.0)))
    assert FitSettings(**asdict(FitSettings())) == FitSettings(600, 2, 4.0, 1e-4, 4, 256, "all", False, 0)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("steps", 0),
        ("steps", 1.5),
        ("steps", 1_000_001),
        ("rank", 1025),
        ("seed", 2**63),
        ("rank", True),
        ("alpha", 0),
        ("rate", float("nan")),
        ("rate", "1e-4"),
        ("batch", -1),
        ("tokens", 1),
        ("projections", "mlp"),
        ("padding_in_loss", "no"),
        ("seed", -1),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, value):
    with pytest.raises(ModelError, match=f"^{name} must be"):
        FitSettings(**{name: value})


def test_each_module_imports_only_what_it_needs():
    program = """
import sys
import palm.models.settings, palm.models.prompts
print(*{"torch", "numpy"} & set(sys.modules))
import palm.models.placement, palm.models.scoring, palm.models.fitting
print(*{"transformers", "peft", "pitstore", "duckdb"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "\n\n"
