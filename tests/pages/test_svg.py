"""The figures' layout, against that of Matplotlib's own `savefig`."""

import io

import pytest
from numpy.testing import assert_allclose

from melonnet.pages.svg import new_axes, styled, to_svg

EXTRAS = {
    "nothing": lambda ax: None,
    "long names": lambda ax: ax.set_yticks([0, 1], ["a very long name for a column", "青绿"]),
    "slanted names": lambda ax: ax.set_xticks([0, 1], ["the first", "the last"], rotation=35),
    "a title": lambda ax: ax.set_title("title"),
    "a legend above": lambda ax: ax.legend(["line"], loc="lower left", bbox_to_anchor=(0, 1)),
    "a legend below": lambda ax: ax.figure.legend(["line"], loc="outside lower center"),
    "a colour bar": lambda ax: ax.figure.colorbar(ax.pcolormesh([[0, 1]]), ax=ax),
}


@pytest.mark.parametrize("extra", EXTRAS)
def test_axes_stand_within_a_point_of_where_the_constrained_layout_puts_them(extra):
    with styled():
        ours, theirs = new_axes(4, 3), new_axes(4, 3)
        for ax in (ours, theirs):
            ax.plot([0, 1], [0, 1])
            ax.set(xlabel="across", ylabel="up", xlim=(0, 1))
            EXTRAS[extra](ax)
        assert ">across</text>" in to_svg(ours, "a line")
        theirs.figure.set_layout_engine("constrained")
        theirs.figure.savefig(io.StringIO(), format="svg")
    assert_allclose(ours.get_position().bounds, theirs.get_position().bounds, atol=1 / 288)
