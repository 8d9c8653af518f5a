import sys

from fasttf.cli import main

sys.exit(main())
