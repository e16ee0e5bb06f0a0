"""An estimate and a limit make a finding."""
