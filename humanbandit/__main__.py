from humanbandit.cli import run

run()
