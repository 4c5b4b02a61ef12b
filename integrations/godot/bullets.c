// A GDNative class for Godot 3, whose bullets live in a pool. GDScript fires them and steps them once a frame.

#include <bandolier.h>
#include <gdnative_api_struct.gen.h>
#include <stdlib.h>

typedef struct { float x, speed; } Bullet;
typedef struct { bandolier_pool *pool; int64_t hit, expired; } Bullets;

static const float wall = 100;
static const godot_gdnative_core_api_struct *core;
static const godot_gdnative_ext_nativescript_api_struct *nativescript;

static bool succeeded(bandolier_status status) {
    if (status > BANDOLIER_NO_TIMER) {
        core->godot_print_error(bandolier_status_message(status), "Bullets", __FILE__, __LINE__);
    }
    return status == BANDOLIER_OK;
}

// Rounds up, so that sixty steps of a sixtieth are not short of a second.
static uint64_t nanoseconds(double seconds) {
    if (seconds >= 9e9) return BANDOLIER_NEVER;
    return seconds > 0 ? (uint64_t)(seconds * 1e9 + 0.999) : 0;
}

static godot_variant integer(int64_t number) {
    godot_variant variant;
    core->godot_variant_new_int(&variant, number);
    return variant;
}

static void *create(godot_object *owner, void *data) {
    const bandolier_options options = {
        .struct_size = sizeof options, .object_size = sizeof(Bullet), .object_align = _Alignof(Bullet), .max = 2000,
    };
    Bullets *self = core->godot_alloc(sizeof *self);
    if (self == NULL) abort();
    *self = (Bullets){0};
    succeeded(bandolier_pool_create(&options, &self->pool));
    return self;
}

static void destroy(godot_object *owner, void *data, void *self) {
    succeeded(bandolier_pool_destroy(((Bullets *)self)->pool));
    core->godot_free(self);
}

// fire(speed, lifespan) gives the bullet's handle, or 0 if the pool is exhausted.
static godot_variant fire(godot_object *owner, void *data, void *self, int count, godot_variant **arguments) {
    if (count != 2) return integer(0);
    const Bullet bullet = {0, (float)core->godot_variant_as_real(arguments[0])};
    const uint64_t lifespan = nanoseconds(core->godot_variant_as_real(arguments[1]));
    bandolier_handle handle = 0;
    succeeded(bandolier_spawn_batch(((Bullets *)self)->pool, &bullet, 1, &lifespan, &handle, NULL));
    return integer((int64_t)handle);
}

static void on_expiry(void *self, void *bullet, const bandolier_due *due) { ((Bullets *)self)->expired++; }

// step(delta) moves the bullets, and ends those that have hit the wall or run out of time.
static godot_variant step(godot_object *owner, void *data, void *user, int count, godot_variant **arguments) {
    Bullets *self = user;
    const double delta = count == 1 ? core->godot_variant_as_real(arguments[0]) : 0;
    bandolier_view view;
    bandolier_iter iter;
    bandolier_handle handle;
    void *object;
    if (succeeded(bandolier_pin(self->pool, &view))) {
        bandolier_view_iter(&view, &iter);
        while (bandolier_iter_next(&iter, &handle, &object) == BANDOLIER_OK) {
            Bullet *bullet = object;
            bullet->x += bullet->speed * (float)delta;
            if (bullet->x > wall && succeeded(bandolier_release(self->pool, handle))) self->hit++;
        }
        bandolier_unpin(&view);
    }
    succeeded(bandolier_advance(self->pool, nanoseconds(delta), on_expiry, self));
    succeeded(bandolier_collect(self->pool, NULL));
    godot_variant nil;
    core->godot_variant_new_nil(&nil);
    return nil;
}

static godot_variant hit(godot_object *owner, void *data, void *self, int count, godot_variant **arguments) {
    return integer(((Bullets *)self)->hit);
}

static godot_variant expired(godot_object *owner, void *data, void *self, int count, godot_variant **arguments) {
    return integer(((Bullets *)self)->expired);
}

static godot_variant live(godot_object *owner, void *data, void *self, int count, godot_variant **arguments) {
    bandolier_stats stats = {.struct_size = sizeof stats};
    succeeded(bandolier_get_stats(((Bullets *)self)->pool, &stats));
    return integer((int64_t)stats.live);
}

void GDN_EXPORT godot_gdnative_init(godot_gdnative_init_options *options) {
    core = options->api_struct;
    for (unsigned i = 0; i < core->num_extensions; i++) {
        if (core->extensions[i]->type == GDNATIVE_EXT_NATIVESCRIPT) nativescript = (const void *)core->extensions[i];
    }
}

void GDN_EXPORT godot_nativescript_init(void *library) {
    nativescript->godot_nativescript_register_class(library, "Bullets", "Reference",
                                                    (godot_instance_create_func){.create_func = create},
                                                    (godot_instance_destroy_func){.destroy_func = destroy});
    const struct { const char *name; godot_instance_method method; } methods[] = {
        {"fire", {.method = fire}}, {"step", {.method = step}}, {"hit", {.method = hit}},
        {"expired", {.method = expired}}, {"live", {.method = live}},
    };
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        nativescript->godot_nativescript_register_method(library, "Bullets", methods[i].name,
                                                         (godot_method_attributes){0}, methods[i].method);
    }
}
