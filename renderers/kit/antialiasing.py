"""Where the extra rays of a pixel on an edge go."""

import numpy as np

# Offsets (x, y) within a pixel: the usual pattern of 8x multisampling, in which no two share a row or a column.
SAMPLES = np.array([(9, 5), (7, 11), (13, 9), (5, 3), (3, 13), (1, 7), (11, 15), (15, 1)], np.float32) / 16
