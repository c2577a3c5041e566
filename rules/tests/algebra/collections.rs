use std::collections::BTreeSet;
use std::hash::BuildHasher;

use rules::scalar::{Conjuncts, DataType, Expr};
use rules::{ColumnId, ColumnSet};
use rustc_hash::FxBuildHasher;

#[test]
fn a_column_set_behaves_like_a_sorted_set() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let limit = [8, 200, 20_000][random.usize(..3)];
        let [a, mut b] = [(); 2].map(|()| {
            (0..random.usize(..20))
                .map(|_| ColumnId(random.u32(..limit)))
                .collect::<BTreeSet<_>>()
        });
        let [x, mut y] = [&a, &b].map(|model| model.iter().copied().collect::<ColumnSet>());
        let same = |set: ColumnSet, model: BTreeSet<ColumnId>| {
            assert!(set.len() == model.len() && set.iter().eq(model.iter().copied()));
            assert_eq!(set, model.into_iter().rev().collect());
        };
        same(x.union(&y), &a | &b);
        same(ColumnSet::union_of([&y, &x]), &a | &b);
        let mut one_by_one = x.clone();
        for &id in b.iter().rev() {
            assert_eq!(one_by_one.insert(id), !a.contains(&id));
        }
        same(one_by_one, &a | &b);
        assert_eq!(x.cmp(&y).is_eq(), a == b);
        same(x.intersection(&y), &a & &b);
        same(x.difference(&y), &a - &b);
        assert_eq!(
            (x.is_subset(&y), x.is_disjoint(&y)),
            (a.is_subset(&b), a.is_disjoint(&b))
        );
        for id in &x {
            assert_eq!(
                (y.contains(id), y.remove(id)),
                (b.contains(&id), b.remove(&id))
            );
        }
        same(y, b);
    }
}

#[test]
fn conjuncts_ignore_order_and_repeats_at_any_length() {
    for length in [3, 100] {
        let flags: Vec<_> = (0..length)
            .map(|id| Expr::column(ColumnId(id), DataType::Boolean))
            .collect();
        let forward: Conjuncts = flags
            .iter()
            .cloned()
            .chain([Expr::boolean(true), Expr::and(flags.clone())])
            .collect();
        let backward: Conjuncts = flags.iter().rev().cloned().collect();
        assert_eq!(forward[..], flags[..]);
        assert_eq!(
            (&forward, FxBuildHasher.hash_one(&forward)),
            (&backward, FxBuildHasher.hash_one(&backward))
        );
        assert_ne!(forward, flags[1..].iter().cloned().collect());
    }
}

#[test]
fn conjuncts_that_grow_from_one_list_stay_apart() {
    let mut random = fastrand::Rng::with_seed(2);
    let flag = |id| Expr::column(ColumnId(id), DataType::Boolean);
    let mut lists = vec![(Conjuncts::empty(), Vec::new())];
    for _ in 0..600 {
        // Most go on from the latest list, and some branch off an earlier one or join two.
        let from = match random.u8(..8) {
            0 => random.usize(..lists.len()),
            _ => lists.len() - 1,
        };
        let (more, ids) = match random.u8(..8) {
            0 => lists[random.usize(..lists.len())].clone(),
            _ => {
                let id = random.u32(..300);
                (flag(id).into(), vec![id])
            }
        };
        let (list, mut model) = (lists[from].0.and(&more), lists[from].1.clone());
        for id in ids {
            if !model.contains(&id) {
                model.push(id);
            }
        }
        lists.push((list, model));
    }
    assert!(lists.iter().filter(|(_, model)| model.len() > 40).count() > 100);
    for (list, model) in lists {
        let plain: Conjuncts = model.into_iter().map(flag).collect();
        assert_eq!((&list[..], list.columns()), (&plain[..], plain.columns()));
        assert_eq!(
            FxBuildHasher.hash_one(&list),
            FxBuildHasher.hash_one(&plain)
        );
    }
}
