"""Plots and pictures as inline SVG and PNG. A plotting library would take longer to load than the page to write."""
