from replygraph.cli.main import main

main()
