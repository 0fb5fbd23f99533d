from citebag.cli.main import main

main()
