#nullable enable
using UnityEngine;

namespace Bandolier.Samples
{
    /// <summary>Flies in a zigzag, until it hits something or its lifespan runs out.</summary>
    public sealed class Bullet : MonoBehaviour
    {
        private const long Swerve = 1;

        private ManagedPool<Bullet> pool = null!;
        private float sideways;

        internal void Launch(ManagedPool<Bullet> owner, Vector3 muzzle)
        {
            (pool, sideways) = (owner, 1);
            transform.position = muzzle;
            gameObject.SetActive(true);
            // The invoke ends with this use of the bullet, so nothing has to cancel it.
            pool.InvokeRepeating(pool.HandleOf(this), 0.5f, 0.5f, Swerve);
        }

        internal void OnTimer(Due<Bullet> due)
        {
            if (due.Event == Swerve)
            {
                sideways = -sideways;
            }
        }

        private void Update() => transform.position += new Vector3(sideways, 0, 10) * Time.deltaTime;

        // A bullet that hits two things at once is released only once.
        private void OnTriggerEnter() => pool.Release(this);
    }
}
