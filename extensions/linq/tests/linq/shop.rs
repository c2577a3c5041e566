//! A join of three slices in a bad order, for tests and the benchmark: which orders are of a product
//! that one critic reviewed? Orders and reviews are joined first, though each has many of a product.

use std::collections::HashMap;

use ruleplan_linq::{Col, Query, Record, from};

#[derive(Record)]
struct Order {
    id: i64,
    product: i64,
}

#[derive(Record)]
struct Review {
    product: i64,
    critic: i64,
}

#[derive(Record)]
struct Critic {
    id: i64,
    name: String,
}

pub struct Shop {
    orders: Vec<Order>,
    reviews: Vec<Review>,
    critics: Vec<Critic>,
}

const WANTED: &str = "critic 7";

impl Shop {
    /// So many orders and reviews, of 200 products. Each critic has written 5.
    pub fn new(size: i64) -> Self {
        let order = |id| Order {
            id,
            product: id * 7 % 200,
        };
        let review = |at| Review {
            product: at * 13 % 200,
            critic: at / 5,
        };
        let critic = |id| Critic {
            id,
            name: format!("critic {id}"),
        };
        Self {
            orders: (0..size).map(order).collect(),
            reviews: (0..size).map(review).collect(),
            critics: (0..size / 5).map(critic).collect(),
        }
    }

    pub fn query(&self) -> Query<'_, Col<i64>> {
        from(&self.orders)
            .join(from(&self.reviews), |o, r| o.product.eq(r.product))
            .join(from(&self.critics), |(_, r), c| r.critic.eq(c.id))
            .filter(|(_, c)| c.name.eq(WANTED))
            .select(|((o, _), _)| o.id)
    }

    /// The same steps by hand, with a hash table for each join. `on_pair` sees the first one's output.
    pub fn chain(&self, mut on_pair: impl FnMut()) -> Vec<i64> {
        let mut reviews = HashMap::<_, Vec<_>>::new();
        for review in &self.reviews {
            reviews.entry(review.product).or_default().push(review);
        }
        let critics: HashMap<_, _> = self.critics.iter().map(|c| (c.id, c)).collect();
        (self.orders.iter())
            .flat_map(|o| {
                reviews
                    .get(&o.product)
                    .into_iter()
                    .flatten()
                    .map(move |r| (o, r))
            })
            .inspect(|_| on_pair())
            .filter_map(|(o, r)| Some((o, critics.get(&r.critic)?)))
            .filter(|(_, c)| c.name == WANTED)
            .map(|(o, _)| o.id)
            .collect()
    }
}
