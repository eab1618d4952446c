"""The commands as Python's functions, which `melonnet` makes public."""

from melonnet.commands import COMMANDS
from melonnet.commands.base.function import as_function

fit = as_function(COMMANDS["fit"])
predict = as_function(COMMANDS["predict"])
evaluate = as_function(COMMANDS["evaluate"])
explain = as_function(COMMANDS["explain"])
compare = as_function(COMMANDS["compare"])
forecast = as_function(COMMANDS["forecast"])
optimize = as_function(COMMANDS["optimize"])
inspect = as_function(COMMANDS["inspect"])
suggest = as_function(COMMANDS["suggest"])
