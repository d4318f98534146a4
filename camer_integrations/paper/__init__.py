"""What only `Settings.paper()` uses: CAMeR and A-MAC as published."""
