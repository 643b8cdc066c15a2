from sonarfuse.cli import main

main()
