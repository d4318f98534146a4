from camer_integrations.cli import main

main(prog_name="camer")
