from tests.support import ROOT
from worker.cli.reference import reference


def test_the_reference_page_is_current():
    page = (ROOT / "docs" / "commands.md").read_text()

    assert page == reference() + "\n", "run: python -m worker.cli.reference > docs/commands.md"
