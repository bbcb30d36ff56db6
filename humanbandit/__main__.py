from humanbandit.cli import main

main()
