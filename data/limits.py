"""Sizes past which input is refused. Each lies above what real tables need."""

COLUMNS = 20_000
CELL_BYTES = 1_000_000
ROW_BYTES = 16_000_000
SEARCHED_NUMBERS = 2_500  # With curves or pairs, whose search inverts a matrix of this size in each sweep.
CLASSES = 1_000
CATEGORIES = 2_000_000
PIXELS = 1_000_000
MAGNITUDE = 1e150  # The square of a larger number may overflow.

# Real tables shrink by a factor of 3 to 50. Small files are let off, because repeated rows shrink further.
INFLATION = 200
INFLATION_FREE_BYTES = 100_000_000

ROWS_OF_A_COPY = 20  # Files of fewer rows can be equal by chance.
