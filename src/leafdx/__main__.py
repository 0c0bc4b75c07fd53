from leafdx.cli import main

main()
