"""What the station keeps about people: handing it over, erasing it, and letting it age out."""
