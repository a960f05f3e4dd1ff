from handlab.cli.main import run

run()
