from melonnet.cli import main

main()
