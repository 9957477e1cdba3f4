"""How large a spec may be. Each limit is far above real use, and low enough that passing it is refused quickly."""

FILE_BYTES = 1_000_000
PARENTS = 16  # In a chain of `extends`.
NESTING = 32
VALUES = 50_000  # Scalars, lists and mappings, with aliases and repeats expanded, in a spec and its parents together.
CHARACTERS = 4_000_000  # In all scalars, with aliases and repeats expanded.
VARIABLES = 1_024
REPEAT = 256  # The numbers that one repeat counts through.
PARAMETERS = 256
ASSETS = 4_096
PLACED_OBJECTS = 64
BODIES = 16
PARTS = 8  # Of one body.
PHYSICS_STEPS = 1_000  # From one frame to the next.
TEXTS = 256
TEMPLATES = 256  # Of one text.
UNIT_LENGTH = 40
ENTRIES = 1_024  # In one section, such as render.inputs or let.
LEVELS = 10_000  # Of one variable; labels count as levels.
ALL_LEVELS = 100_000
TABLE_CELLS = 20_000  # In all tables and weights together.
EXPRESSION_LENGTH = 2_000
EXPRESSION_DEPTH = 100
# In one expression, and in all of a scene's variables. A chained comparison, or `in`, reads an operand again and again.
EXPRESSION_STEPS = 20_000
ALL_STEPS = 200_000  # In all lets; in all inputs; in all couplings; in all expressions that stand for numbers.
LET_USES = 1_000  # In one expression, with those in the lets that it reads.
NETWORK_STEPS = 20  # What one `mlp` counts for.
ALL_EXPRESSIONS = 100_000  # Characters, in all of a scene's variables.
NAME_LENGTH = 200
NUMBER = 1e15
SMALLEST_SIDE, LARGEST_SIDE = 8, 1024
