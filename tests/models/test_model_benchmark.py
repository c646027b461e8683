import re

from click.testing import CliRunner

from benchmarks.models import main


def test_the_benchmark_runs_on_labelled_synthetic_text_and_its_sides_agree(tiny):
    options = [
        "--model",
        str(tiny("chronogpt")[0]),
        "--device",
        "cpu",
        "--tokens",
        "1",
        "--steps",
        "2",
        "--rounds",
        "1",
    ]
    result = CliRunner().invoke(main, ["score-headlines", "fit-headlines", *options], catch_exceptions=False)
    assert result.output.count("synthetic headlines") == 2
    differences = re.findall(r"from the baseline's \w+: (\S+)", result.output)
    assert [float(difference) < 1e-4 for difference in differences] == [True, True]
