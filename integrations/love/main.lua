-- Fires bullets for 240 frames, through LuaJIT's FFI, and fails unless each is accounted for.
local ffi = require("ffi")

-- The script `run` makes this file from bandolier.h.
ffi.cdef((love.filesystem.read("bandolier.cdef")))
ffi.cdef("typedef struct { float x, speed; } Bullet;")
local lib = ffi.load(love.filesystem.getSource() .. "/libbandolier_c.so")

local FRAMES, SHOTS_PER_FRAME, WALL, BATCH = 240, 50, 100, 64
local STEP = 1 / 60
local STEP_NS = math.ceil(STEP * 1e9)

local pool
local frames, fired, skipped, hit, expired = 0, 0, 0, 0, 0

-- The calls' arguments and results. Handles stay 64-bit cdata, since a Lua number would round them.
local shot, lifespan = ffi.new("Bullet"), ffi.new("uint64_t[1]", 1e9)
local view, iter = ffi.new("bandolier_view"), ffi.new("bandolier_iter")
local handle, object = ffi.new("bandolier_handle[1]"), ffi.new("void *[1]")
local due, count = ffi.new("bandolier_fired[?]", BATCH), ffi.new("size_t[1]")

-- True for success, and false for a miss such as an exhausted pool.
local function succeeded(status)
  if status > lib.BANDOLIER_NO_TIMER then
    error(ffi.string(lib.bandolier_status_message(status)), 2)
  end
  return status == lib.BANDOLIER_OK
end

local function fire(speed)
  shot.speed = speed
  if succeeded(lib.bandolier_spawn_batch(pool, shot, 1, lifespan, nil, nil)) then
    fired = fired + 1
  else
    skipped = skipped + 1
  end
end

local function move()
  succeeded(lib.bandolier_pin(pool, view))
  succeeded(lib.bandolier_view_iter(view, iter))
  while succeeded(lib.bandolier_iter_next(iter, handle, object)) do
    local bullet = ffi.cast("Bullet *", object[0])
    bullet.x = bullet.x + bullet.speed * STEP
    if bullet.x > WALL and succeeded(lib.bandolier_release(pool, handle[0])) then
      hit = hit + 1
    end
  end
  succeeded(lib.bandolier_unpin(view))
end

-- The timers come in a buffer, since LuaJIT does not compile calls that call back.
local function advance(step)
  repeat
    succeeded(lib.bandolier_advance_into(pool, step, due, BATCH, count))
    expired, step = expired + tonumber(count[0]), 0
  until count[0] < BATCH
  succeeded(lib.bandolier_collect(pool, nil))
end

local function report()
  local stats = ffi.new("bandolier_stats", { struct_size = ffi.sizeof("bandolier_stats") })
  succeeded(lib.bandolier_get_stats(pool, stats))
  local live = tonumber(stats.live)
  print(("fired %d = hit %d + expired %d + live %d; skipped %d"):format(fired, hit, expired, live, skipped))
  love.event.quit(fired == hit + expired + live and 0 or 1)
end

function love.load()
  local created = ffi.new("bandolier_pool *[1]")
  local options = ffi.new("bandolier_options", {
    struct_size = ffi.sizeof("bandolier_options"),
    object_size = ffi.sizeof("Bullet"),
    object_align = ffi.alignof("Bullet"),
    max = 2000,
  })
  succeeded(lib.bandolier_pool_create(options, created))
  pool = created[0]
end

-- Each frame takes one fixed step, so that every run gives the same counts.
function love.update()
  for number = 0, SHOTS_PER_FRAME - 1 do
    -- Those that are slower than 100 run out of time before the wall.
    fire(22.5 + 4 * number)
  end
  move()
  advance(STEP_NS)
  frames = frames + 1
  if frames == FRAMES then
    report()
  end
end

function love.quit()
  succeeded(lib.bandolier_pool_destroy(pool))
end
