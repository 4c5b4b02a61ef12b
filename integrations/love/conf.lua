-- The game draws nothing and plays nothing, so it needs no display.
function love.conf(t)
  for _, name in ipairs({ "window", "graphics", "audio", "sound", "joystick" }) do
    t.modules[name] = false
  end
end
