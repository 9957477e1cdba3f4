"""How large a spec may be. Each limit is far above real use, and low enough that passing it is refused quickly."""

FILE_BYTES = 1_000_000
NESTING = 32
VALUES = 50_000  # Scalars, lists and mappings, with aliases and repeats expanded.
CHARACTERS = 4_000_000  # In all scalars, with aliases and repeats expanded.
VARIABLES = 256
PARAMETERS = 256
ASSETS = 4_096
PLACED_OBJECTS = 64
CAPTIONS = 256
UNIT_LENGTH = 40
INPUTS = 1_024  # Under render.inputs.
LEVELS = 10_000  # Of one variable; labels count as levels.
ALL_LEVELS = 100_000
TABLE_CELLS = 20_000  # In all tables and weights together.
EXPRESSION_LENGTH = 2_000
EXPRESSION_DEPTH = 100
# In one expression, and in all of a scene's variables. A chained comparison, or `in`, reads an operand again and again.
EXPRESSION_STEPS = 20_000
NETWORK_STEPS = 20  # What one `mlp` counts for.
ALL_EXPRESSIONS = 100_000  # Characters, in all of a scene's variables.
NAME_LENGTH = 200
NUMBER = 1e15
SMALLEST_SIDE, LARGEST_SIDE = 8, 1024
