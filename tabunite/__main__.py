import sys

from tabunite.cli.main import main

sys.exit(main())
