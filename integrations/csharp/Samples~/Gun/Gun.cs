#nullable enable
using UnityEngine;

#pragma warning disable CA1001 // OnDestroy disposes of the pool.

namespace Bandolier.Samples
{
    /// <summary>Fires pooled bullets. Give it a prefab with a <see cref="Bullet"/>, and call <see cref="Fire"/>.</summary>
    public sealed class Gun : MonoBehaviour
    {
        [SerializeField] private Bullet prefab = null!;
        [SerializeField] private int magazine = 20;
        [SerializeField] private float lifespan = 2f;

        private ManagedPool<Bullet> bullets = null!;

        /// <summary>Gives the bullet, or null if the whole magazine is in the air.</summary>
        public Bullet? Fire()
        {
            bullets.Get(lifespan, out Bullet? bullet);
            return bullet;
        }

        private void Awake()
        {
            bullets = new ManagedPool<Bullet>(
                createFunc: () =>
                {
                    Bullet bullet = Instantiate(prefab);
                    bullet.gameObject.SetActive(false);
                    return bullet;
                },
                actionOnGet: bullet => bullet.Launch(bullets, transform.position),
                actionOnRelease: bullet => bullet.gameObject.SetActive(false),
                actionOnDestroy: bullet => Destroy(bullet.gameObject),
                maxActive: magazine);
            bullets.Prewarm(magazine);
        }

        private void Update() => bullets.Update(Time.deltaTime, static (bullet, due) => bullet.OnTimer(due));

        // When the scene goes, Unity may have destroyed the bullets first. The pool skips those.
        private void OnDestroy() => bullets.Dispose();
    }
}
