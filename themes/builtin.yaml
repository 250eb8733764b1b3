# A colour is #rrggbb, a terminal colour from 0 to 255, or one of each as {dark: …, light: …}.
# Text with no colour keeps the terminal's own.
dark:
  accent: "#7aa2f7"
  dim: "#8b93ab"
  border: "#454c66"
  selection: "#2b3350"
  read: "#5fc9a8"
  write: "#f2a65a"
  uncached: "#9d8cd6"
  warm: "#5fc9a8"
  expiring: "#e8c669"
  cold: "#7dc4e4"
  fault: "#f7768e"
light:
  accent: "#2456c7"
  dim: "#646b80"
  border: "#b4b9c9"
  selection: "#dfe6f7"
  read: "#0e8566"
  write: "#c2620a"
  uncached: "#7053bd"
  warm: "#0e8566"
  expiring: "#946f00"
  cold: "#1a75a3"
  fault: "#c92a4b"
# Hues from the Okabe–Ito palette, darkened for a light background.
colorblind:
  accent: {dark: "#56b4e9", light: "#0072b2"}
  dim: {dark: "#9a9a9a", light: "#666666"}
  border: {dark: "#555555", light: "#b5b5b5"}
  selection: {dark: "#303a44", light: "#dde8f0"}
  read: {dark: "#56b4e9", light: "#0072b2"}
  write: {dark: "#e69f00", light: "#b36b00"}
  uncached: {dark: "#cc79a7", light: "#a3507f"}
  warm: {dark: "#56b4e9", light: "#0072b2"}
  expiring: {dark: "#f0e442", light: "#857a00"}
  cold: {dark: "#bbbbbb", light: "#555555"}
  fault: {dark: "#ff8a3d", light: "#c24e00"}
# The terminal's own sixteen colours, which suit it whatever its background.
terminal:
  accent: 4
  read: 2
  write: 3
  uncached: 5
  warm: 2
  expiring: 3
  cold: 6
  fault: 1
mono: {}
