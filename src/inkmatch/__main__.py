from inkmatch.cli.app import main

main()
