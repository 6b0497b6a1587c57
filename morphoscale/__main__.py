from morphoscale.cli.app import main

main()
