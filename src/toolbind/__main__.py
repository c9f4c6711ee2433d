from toolbind.cli import main

main()
