from trueerror.cli.app import main

main()
