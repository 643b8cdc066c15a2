"""Run SonarFuse from a checkout: `python main.py` opens the window, and takes any command."""

from sonarfuse.cli import main

if __name__ == "__main__":
    main()
