"""Run coding agents unattended under token budgets."""

import atexit
import gc

# This spares each of Tallow's processes a last search for garbage as it ends.
atexit.register(gc.freeze)
