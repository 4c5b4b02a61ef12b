# Fires bullets for four seconds of physics frames, and fails unless each is accounted for.
extends SceneTree

const FRAMES = 240
const SHOTS_PER_FRAME = 50

var bullets = load("res://bullets.gdns").new()
var frames = 0
var fired = 0
var skipped = 0


func _iteration(delta):
	for shot in SHOTS_PER_FRAME:
		# Those that are slower than 100 run out of time before the wall.
		if bullets.fire(22.5 + 4 * shot, 1.0) != 0:
			fired += 1
		else:
			skipped += 1
	bullets.step(delta)
	frames += 1
	if frames == FRAMES:
		report()


func report():
	var counts = [fired, bullets.hit(), bullets.expired(), bullets.live(), skipped]
	print("fired %d = hit %d + expired %d + live %d; skipped %d" % counts)
	quit(0 if fired == bullets.hit() + bullets.expired() + bullets.live() else 1)
