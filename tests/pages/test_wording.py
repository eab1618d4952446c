import pytest

from melonnet.pages.wording import decimal, number, percent, short
from melonnet.rounding import format_number
from melonnet.text import display_width


def test_rounding_never_claims_perfection():
    shares = [0, 0.0001, 0.5, 0.9999, 1]
    assert list(map(percent, shares)) == ["0%", "under 0.1%", "50.0%", "over 99.9%", "100%"]
    assert list(map(decimal, [0.99999, -1e-9, -0.5])) == ["> 0.999", "0.000", "−0.500"]


def test_a_tie_rounds_as_by_hand():
    assert [number(-0.03125), decimal(0.0625), percent(0.0625)] == ["−0.0313", "0.063", "6.3%"]
    assert [number(2.675), number(2.6749999), format_number(1234.5)] == ["2.68", "2.67", "1,235"]


def test_a_large_number_is_whole_and_has_commas():
    values = [999.9, 999.96, 1234567.8, -1e11, 2e15]
    assert list(map(format_number, values)) == [
        "999.9",
        "1,000",
        "1,234,568",
        "-100,000,000,000",
        "2.000e+15",
    ]


@pytest.mark.parametrize(
    "name", ["compressive strength at day 28", "第二十八天的混凝土抗压强度均值28"]
)
def test_a_shortened_name_fits_and_keeps_its_end(name):
    assert display_width(short(name, 20)) <= 20
    assert short(name, 20).endswith("28")
    assert short(name, 40) == name
