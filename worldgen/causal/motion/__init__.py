"""Physics as a mechanism: from variables to the solver's arrays, and back.

`tables` works out the bodies' properties in each row, `refusals` says what the solver must not be given, and `mover`
calls it. Nothing here imports the solver before a frame is stepped.
"""
